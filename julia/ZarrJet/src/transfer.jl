# Reads and writes of whole views.

"""
    DevicePointer{T}(address, dims; device=0, stream=C_NULL, strides=nothing)

GPU memory that the caller owns, for `read!`, `write!` and `append!`. It is not touched until the
work already queued on `stream`, a `cudaStream_t`, has finished. `strides` count elements, and
`nothing` stands for column-major order. With `device=:cpu` it is host memory.
"""
struct DevicePointer{T}
    address::Ptr{Cvoid}
    dims::Vector{Int}
    device::Int32
    stream::Ptr{Cvoid}
    strides::Vector{Int}
end

function DevicePointer{T}(address, dims::Tuple; device=0, stream=C_NULL, strides=nothing) where {T}
    isbitstype(T) || throw(ArgumentError("raw memory cannot hold a $T"))
    lengths = collect(Int, dims)
    steps = isnothing(strides) ? dense_strides(lengths) : collect(Int, strides)
    length(steps) == length(lengths) || throw(DimensionMismatch("give one stride for each dimension"))
    return DevicePointer{T}(UInt(address), lengths, ordinal(device), UInt(stream), steps)
end

dense_strides(dims::Vector{Int}) = Int[prod(dims[1:(i - 1)]) for i in eachindex(dims)]

Base.size(memory::DevicePointer) = Tuple(memory.dims)
Base.eltype(::Type{DevicePointer{T}}) where {T} = T

"The memory of an array, or `nothing` if the library cannot use it in place."
memory_of(x) = nothing
memory_of(x::DevicePointer) = x
memory_of(x::StridedArray) = isbitstype(eltype(x)) ? memory_of(x, owner_of(x)) : nothing

# GPU arrays are `StridedArray`s too, so the owner decides. Extensions add methods.
memory_of(x::StridedArray, owner) = nothing

function memory_of(x::StridedArray{T}, owner::Array) where {T}
    return DevicePointer{T}(pointer(x), size(x); device=:cpu, strides=strides(x))
end

owner_of(x) = parent(x) === x ? x : owner_of(parent(x))

"The memory of `x` if the library can convert between its elements and those of `v`."
function usable_memory(x, v::ZView)
    S, T = eltype(x), eltype(v)
    (S == T ? !is_staged(v.stored) : converts(S) && converts(T)) && return memory_of(x)
    return x isa DevicePointer ? throw(ArgumentError("$S and $T do not convert")) : nothing
end

converts(T::Type) = haskey(NUMBERS, T) && T <: Real

"The strides in bytes that arrange `memory` in `dims`, from which it may differ by lengths of 1."
function byte_strides(memory::DevicePointer, dims::Vector{Int})
    kept = findall(!=(1), memory.dims)
    if memory.dims[kept] != filter(!=(1), dims)
        throw(DimensionMismatch("the values have size $(size(memory)), not $(Tuple(dims))"))
    end
    strides = zeros(Int64, length(dims))
    strides[dims .!= 1] = memory.strides[kept] * sizeof(eltype(memory))
    return reverse!(strides)
end

"""
    read!(destination, a; context)

Reads an array or a view into an `Array`, a strided view of one, a [`DevicePointer`](@ref) or a
`CuArray` of its size, and returns that. Numbers convert as in [`astype`](@ref). Other tasks run
meanwhile, and on return the values are in place for every stream.
"""
function Base.read!(destination::Union{AbstractArray,DevicePointer}, a::AbstractZArray;
                    context=ZView(a).context)
    v = ZView(a)
    memory = usable_memory(destination, v)
    if !isnothing(memory)
        read_into(memory, astype_if_needed(v, eltype(memory)), context, destination, Returns(nothing))
    elseif filter(!=(1), size(destination)) != filter(!=(1), size(v))
        throw(DimensionMismatch("the destination has size $(size(destination)), not $(size(v))"))
    else
        copyto!(destination, is_staged(v.stored) ? read_staged(v, context) : read(v; context))
    end
    return destination
end

"Reads an array or a view into a new `Array`."
function Base.read(a::AbstractZArray{T,N}; context=ZView(a).context) where {T,N}
    return read!(Array{T,N}(undef, size(a)), a; context)
end

function read_staged(v::ZView{T}, context) where {T}
    values, width = Array{T}(undef, size(v)), v.stored.size
    buffer = Vector{UInt8}(undef, width * length(v))
    memory = DevicePointer{UInt8}(pointer(buffer), size(v); device=:cpu)
    memory.strides .*= width
    read_into(memory, v, context, buffer, function ()
        for i in eachindex(values)
            values[i] = load_staged(v.stored, pointer(buffer) + (i - 1) * width)
        end
    end)
    return values
end

function read_into(memory::DevicePointer, v::ZView, chosen, owner, finish)
    @nospecialize
    context, view = context_for(chosen, memory.device), v.handle
    strides = byte_strides(memory, collect(Int, size(v)))
    destination = Ref(CDestination(;
        data=memory.address, memory.device, strides=pointer(strides), memory.stream))
    complete(finish, Any[context, owner, strides]) do request
        request.handle = @create zj_request_free zj_read_async(
            context.handle::Opaque, view::Opaque, destination::Ptr{CDestination}, 0::UInt32)
    end
end

"Values for a write, with what must live until it has ended."
struct Source
    plain::Base.RefValue{CSource}
    roots::Vector{Any}
end

"`dims` is the size to write. With `repeated`, one value stands for all."
function Source(values, v::ZView, dims::Vector{Int}; repeated::Bool=false)
    @nospecialize
    T, staged = eltype(v), is_staged(v.stored)
    memory = usable_memory(values, v)
    if isnothing(memory)
        values = converted(T, values)
        memory = memory_of(values)
    end
    roots = Any[values]
    if staged
        buffer = last(push!(roots, stage(v.stored, values)))
        memory = DevicePointer{UInt8}(pointer(buffer), size(values); device=:cpu)
        memory.strides .*= v.stored.size
    end
    strides = last(push!(roots, repeated ? zeros(Int64, length(dims)) : byte_strides(memory, dims)))
    casts = !staged && (eltype(memory) != T || is_widened(v.stored))
    kind, width = casts ? (number_kind(eltype(memory)), sizeof(eltype(memory))) : (0, 0)
    plain = CSource(;
        data=memory.address, memory.device, strides=pointer(strides), memory.stream, kind, size=width)
    return Source(Ref(plain), roots)
end

# `cudaStreamPerThread` means another stream on another thread.
const PER_THREAD_STREAM = Ptr{Cvoid}(2)

function submit(@nospecialize(body), source::Source)
    return source.plain[].stream == PER_THREAD_STREAM ? body() : blocking(body)
end

"""
    write!(a, source; context)

Stores an array or a [`DevicePointer`](@ref) of its size in `a`, which is a [`ZArray`](@ref) or a view
that only selects and permutes. Numbers are rounded or truncated, and one that the array's type cannot
hold is an error. Other tasks run meanwhile.
"""
function write!(a::AbstractZArray, source::Union{AbstractArray,DevicePointer};
                context=ZView(a).context)
    write_from(Source(source, ZView(a), collect(Int, size(a))), ZView(a), context)
    return a
end

function Base.fill!(a::AbstractZArray{T}, value) where {T}
    source = Source(converted(T, [value]), ZView(a), collect(Int, size(a)); repeated=true)
    write_from(source, ZView(a), ZView(a).context)
    return a
end

function write_from(source::Source, v::ZView, chosen)
    isempty(v) && return nothing
    context, view = context_for(chosen, source.plain[].device), v.handle
    complete(Returns(nothing), Any[context, source]) do request
        # Starting blocks while earlier writes hold too much memory.
        submit(source) do
            request.handle = @create zj_request_free zj_write_async(
                context.handle::Opaque, view::Opaque, source.plain::Ptr{CSource})
        end
    end
end

"""
    append!(a::ZArray, values; dims=ndims(a))

Adds values to the end of the stored array. They may lack the dimension `dims`, to add one slice.
"""
function Base.append!(a::ZArray{T}, values::Union{AbstractArray,DevicePointer};
                      dims::Integer=ndims(a)) where {T}
    axis, added = stored_axis(dims, ndims(a)), collect(Int, size(values))
    length(added) == ndims(a) - 1 && insert!(added, dims, 1)
    if length(added) != ndims(a) || any(d -> d != dims && added[d] != size(a, d), 1:ndims(a))
        throw(DimensionMismatch("cannot append size $(size(values)) to $(size(a)) along $dims"))
    end
    source, shape = Source(exactly(T, values), ZView(a), added), stored_order(added)
    if source.plain[].stream == PER_THREAD_STREAM
        throw(ArgumentError("append! needs a stream other than cudaStreamPerThread"))
    end
    context = context_for(a.node.context, source.plain[].device)
    return reshape_stored!(a) do handle
        GC.@preserve source @create zj_node_free zj_array_append(
            context.handle::Opaque, handle::Opaque, axis::Int32, shape::Ptr{Int64},
            length(shape)::Csize_t, source.plain::Ptr{CSource})
    end
end

"Host values converted by Julia's rules, under which an integer never loses anything."
function exactly(::Type{T}, values) where {T}
    memory = eltype(values) == T ? nothing : memory_of(values)
    host = !isnothing(memory) && values isa AbstractArray && memory.device == CPU
    return host ? converted(T, values) : values
end

"`convert(Array{T}, values)`, but that a finite number may not become infinite."
function converted(::Type{T}, values) where {T}
    T <: Union{AbstractFloat,Complex} && eltype(values) != T || return convert(Array{T}, values)
    given = convert(Array, values)
    result = convert(Array{T}, given)
    for (before, after) in zip(given, result), part in (real, imag)
        isinf(part(after)) && isfinite(part(before)) && throw(InexactError(:convert, T, before))
    end
    return result
end
