# Data types, and the Julia types of their elements.

"A stored data type. `descriptor` is parsed JSON, such as \"<f4\"."
struct StoredType
    kind::Kind
    size::Int
    descriptor::Any
end

function StoredType(given::CDataType)
    return StoredType(Kind(given.kind), given.size, from_json(unsafe_string(given.descriptor)))
end

const NUMBERS = Dict{DataType,Tuple{Kind,String}}(
    Bool => (KIND_BOOL, "bool"),
    (T => (KIND_INT, "int$(8sizeof(T))") for T in (Int8, Int16, Int32, Int64))...,
    (T => (KIND_UINT, "uint$(8sizeof(T))") for T in (UInt8, UInt16, UInt32, UInt64))...,
    (T => (KIND_FLOAT, "float$(8sizeof(T))") for T in (Float16, Float32, Float64))...,
    (T => (KIND_COMPLEX, "complex$(8sizeof(T))") for T in (ComplexF32, ComplexF64))...,
)

"Whether Julia lacks the stored numbers, which it then sees as a type that holds each of them."
is_widened(stored::StoredType) = stored.kind == KIND_BFLOAT16 || stored.kind > KIND_BYTES

function element_type(stored::StoredType)
    (; kind, size) = stored
    for (T, (candidate, _)) in NUMBERS
        candidate == kind && sizeof(T) == size && return T
    end
    kind in (KIND_INT2, KIND_INT4) && return Int8
    kind in (KIND_UINT2, KIND_UINT4) && return UInt8
    is_widened(stored) && return Float32
    kind in (KIND_FIXED_BYTES, KIND_FIXED_TEXT, KIND_TEXT) && return String
    kind == KIND_BYTES && return Vector{UInt8}
    if kind in (KIND_DATETIME, KIND_TIMEDELTA)
        unit = match(r"\[(.*)\]", stored.descriptor)
        name = isnothing(unit) ? :generic : Symbol(unit[1])
        return kind == KIND_DATETIME ? DateTime64{name} : TimeDelta64{name}
    end
    return NTuple{size,UInt8}
end

"The data type that `zcreate` gives to elements of type `T`."
function descriptor(@nospecialize T::Type)
    haskey(NUMBERS, T) && return NUMBERS[T][2]
    T <: AbstractString && return "string"
    T == Vector{UInt8} && return "bytes"
    T == Date && return "<M8[D]"
    T == DateTime && return "<M8[ms]"
    T <: DateTime64 && return "<M8[$(time_unit(T))]"
    T <: TimeDelta64 && return "<m8[$(time_unit(T))]"
    T <: Dates.Period && return "<m8[$(findfirst(==(T), PERIODS))]"
    T <: Tuple{UInt8,Vararg{UInt8}} && return "|V$(sizeof(T))"
    throw(ArgumentError("Zarr has no data type for $T"))
end

"Whether elements differ from the library's form of them, and so pass through a buffer."
function is_staged(stored::StoredType)
    return stored.kind in (KIND_FIXED_BYTES, KIND_FIXED_TEXT, KIND_TEXT, KIND_BYTES)
end

"The string or bytes whose form in the library lies at `at`."
function load_staged(stored::StoredType, at::Ptr{UInt8})
    if stored.kind in (KIND_TEXT, KIND_BYTES)
        (; data, size) = unsafe_load(Ptr{CString}(at))
        text = size == 0 ? "" : unsafe_string(data, size)
        return stored.kind == KIND_TEXT ? text : Vector{UInt8}(text)
    end
    Unit = stored.kind == KIND_FIXED_TEXT ? UInt32 : UInt8
    units = unsafe_wrap(Array, Ptr{Unit}(at), stored.size ÷ sizeof(Unit))
    return transcode(String, units[1:something(findlast(!iszero, units), 0)])
end

"The library's form of strings or bytes. Where they vary in length, it points into `values`."
function stage(stored::StoredType, values::Array)
    if stored.kind in (KIND_TEXT, KIND_BYTES)
        return [CString(pointer(value), sizeof(value)) for value in values]
    end
    Unit = stored.kind == KIND_FIXED_TEXT ? UInt32 : UInt8
    buffer = zeros(Unit, stored.size ÷ sizeof(Unit), length(values))
    for (column, value) in zip(eachcol(buffer), values)
        units = transcode(Unit, value)
        if length(units) > length(column)
            throw(ArgumentError("$(repr(value)) is too long for the data type $(stored.descriptor)"))
        end
        copyto!(column, units)
    end
    return buffer
end

function load_fill_value(stored::StoredType, at::Ptr{UInt8}, size::Integer)
    at == C_NULL && return nothing
    stored.kind == KIND_TEXT && return unsafe_string(at, size)
    stored.kind == KIND_BYTES && return Vector{UInt8}(unsafe_string(at, size))
    is_staged(stored) && return load_staged(stored, at)
    T = element_type(stored)
    is_widened(stored) || return unsafe_load(Ptr{T}(at))
    value = Ref{T}()
    @check zj_cast_element(
        Int32(stored.kind)::Int32, stored.size::Csize_t, at::Ptr{Cvoid}, number_kind(T)::Int32,
        sizeof(T)::Csize_t, value::Ptr{Cvoid})
    return value[]
end

"A fill value as metadata has it."
fill_json(value) = value
fill_json(value::Time64) = value.value
fill_json(value::Date) = convert(DateTime64{:D}, value).value
fill_json(value::DateTime) = convert(DateTime64{:ms}, value).value
fill_json(value::Dates.Period) = Dates.value(value)
fill_json(value::Vector{UInt8}) = base64encode(value)
fill_json(value::Tuple) = fill_json(collect(value))
fill_json(value::Complex) = map(fill_json, reim(value))
fill_json(value::AbstractFloat) = isfinite(value) ? value : to_json(value)
