# Each array is read, compared, and copied into a new one, which zarr-python then compares.
types, copies = zopen(stored("types")), zgroup(output("types"))
Nanoseconds, Tens = ZarrJet.DateTime64{:ns}, ZarrJet.TimeDelta64{Symbol("10s")}

@testset "$name" for (name, expected, dtype) in Any[
    ("bool", [true, false], nothing),
    ("uint64", [0x01, typemax(UInt64)], nothing),
    ("big_float16", Float16[1.5, -Inf], nothing),
    ("complex64", ComplexF32[1 + 2im, -3im], nothing),
    ("string", ["", "größe\0😀"], nothing),
    ("bytes", [UInt8[], [0x00, 0xff]], nothing),
    ("fixed_text", ["é😀x", "a"], "<U3"),
    ("fixed_bytes", ["abc", ""], "|S3"),
    ("datetime", Nanoseconds.([-1, typemin(Int64)]), nothing),
    ("timedelta", Tens.([6, -1]), nothing),
    ("raw", [(0x01, 0x02), (0x03, 0x04)], nothing),
]
    values = read(types[name])
    @test values == expected && typeof(values) == typeof(expected)
    T = eltype(values)
    write!(zcreate(T, copies, name, 2; dtype=something(dtype, ZarrJet.descriptor(T))), values)
end

@test DateTime(Nanoseconds(-1)) == DateTime(1969, 12, 31, 23, 59, 59, 999)
@test Period(Tens(6)) == Minute(1) && convert(Tens, Minute(1)) == Tens(6)
@test Date(ZarrJet.DateTime64{:M}(13)) == Date(1971, 2)
@test convert(ZarrJet.DateTime64{:Y}, Date(1972)).value == 2
@test_throws InexactError convert(ZarrJet.DateTime64{:M}, Date(1972, 1, 2))
@test_throws InexactError convert(Tens, Second(15))
@test_throws "NaT" DateTime(Nanoseconds(typemin(Int64)))
@test_throws "too long" copies["fixed_text"][1] = "four"

days = zcreate(Date, 2; path=output("days"), fill_value=Date(2000))
days[2] = Date(2024, 2, 29)
words = zcreate(String, 2, 2; path=output("words"), fill_value="?")
words[:, 2] .= "ab"
@test words.fill_value == "?"
blobs = zcreate(Vector{UInt8}, 1; path=output("blobs"), fill_value=[0xff, 0x00])
@test blobs[1] == [0xff, 0x00]

brain = zcreate(Float32, 2; path=output("bfloat16"), dtype="bfloat16", fill_value=0.5)
brain[1] = 257  # which lies between 256 and 258
@test read(brain) == [256, 0.5] && brain.fill_value === 0.5f0

eighth = zcreate(Float32, 2; path=output("float8"), dtype="float8_e4m3fn", fill_value=-1.5)
eighth[1] = 17  # which lies between 16 and 18
@test read(eighth) == [16, -1.5] && eighth.fill_value === -1.5f0
@test_throws "cannot hold" eighth[1] = 500
nibbles = zcreate(Int8, 2; path=output("int4"), dtype="int4", fill_value=-8)
nibbles[1] = 7
@test read(nibbles) == [7, -8] && nibbles.fill_value === Int8(-8)
@test_throws "cannot hold" nibbles[1] = 8
