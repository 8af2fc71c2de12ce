# The same statements change a stored array and an ordinary one.
function change!(a)
    a[:, :, 1:4] = counting(Int32, 7, 6, 4)
    a[2, 3, 4] = 1000
    a[7:-3:1, [6, 2], 1] = [1.0 2; 3 4; 5 6]
    a[:, 1, 2:3] = Int32.(-14:-1)
    a[1:2, 5, :] .= -5
    a[3:4, 4:5, 2] .= [70, 80]
    a[:, 6, 3] .*= 2
    a[[9, 200]] = Int32[-9, -200]
    a[a .== 17] .= -17
    a[:] .+= 1
    a[Int[], 1, 1] = Int32[]
    a[a .> 10^6] .= 0
    calls = Ref(0)
    a[1:2, 1:2, 5] .= (() -> calls[] += 1).()
    a[3:4, 1:2, 5] .= (() -> calls[] += 1).() .+ [10, 20]
    return a
end

a = zcreate(Int32, 7, 6, 5; path=output("changed"), chunks=(4, 3, 1), shards=(8, 3, 2),
            compressor="blosc-zstd", fill_value=-1, dimension_names=("x", "y", "t"),
            attrs=(; units="K"))
expected = change!(fill(Int32(-1), 7, 6, 5))
@test read(change!(a)) == expected
write(output("changed.bin"), expected)

@test_throws InexactError a[1, 1, 1] = 0.5
@test_throws InexactError a[1:1, 1, 1] = [0.5]
@test_throws DimensionMismatch a[:, :, 1] = zeros(Int32, 6, 7)
@test_throws DimensionMismatch write!(a, zeros(Int32, 7, 6))
@test failure(() -> zcreate(Int32, 1; path=output("changed"))) == :exists
@test failure(() -> zcreate(Int32, 1; path=output("no"), compressor="unheard of")) != :none
@test_throws ArgumentError zcreate(BigInt, 1; path=output("no"))
@test read(a) == expected

series = zcreate(Int32, 3, 0; path=output("series"), chunks=(3, 2), zarr_format=2, compressor=nothing)
append!(append!(series, counting(Int32, 3, 3)), [9, 10, 11])
@test_throws DimensionMismatch append!(series, [1, 2])
@test size(series) == (3, 4)
@test size(resize!(series, 2, 5)) == (2, 5)
@testset "an interrupt cancels an append" begin
    log = zcreate(Int32, 0; path=output("interrupted"), chunks=(1,), fsync=false)
    open(output("interrupted/zarr.json")) do document
        flock(operation) = ccall(:flock, Cint, (Cint, Cint), fd(document), operation)
        @test flock(2) == 0  # holds up the new shape
        appender = @async append!(log, Int32[1, 2])
        while !isfile(output("interrupted/c/1")) && !istaskdone(appender)
            sleep(0.001)
        end
        schedule(appender, InterruptException(); error=true)
        sleep(0.05)
        @test flock(8) == 0
        @test_throws TaskFailedException wait(appender)
    end
    @test size(log) == size(zopen(output("interrupted"))) == (0,)
end
function write_raw(raw)
    return GC.@preserve raw write!(view(series, :, 5), DevicePointer{Float64}(pointer(raw), (2,); device=:cpu))
end
write_raw([1e9, -2.7])
@test failure(() -> write_raw([1e10, 0])) == :invalid_argument

copied = zcreate(Float32, 6, 7, 5; path=output("permuted"), chunks=(6, [3, 4], 5), fill_value=NaN)
@test_throws InexactError copied[1, 1, 1] = 1e300
@test_throws InexactError copied[1:2, 1, 1] = [1, 1e300]
@test_throws InexactError write!(view(copied, 1:2, 1, 1), ComplexF64[1, 1e300])
write!(permutedims(copied, (2, 1, 3)), zopen(stored("v2")))
