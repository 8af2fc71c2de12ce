# Stored arrays, and lazy views of them.

"What can be indexed, read with `read` and `read!`, and written with `write!`."
abstract type AbstractZArray{T,N} <: AbstractArray{T,N} end

"Elements of stored arrays, of which nothing has been read yet. `view` makes one."
struct ZView{T,N} <: AbstractZArray{T,N}
    handle::Handle
    dims::Dims{N}
    stored::StoredType
    context::Union{Context,Nothing}
end

function ZView(handle::Handle, context)
    GC.@preserve handle begin
        described = info(CViewInfo, :zj_view_get_info, handle)
        stored = StoredType(described.data_type)
        dims = load_reversed(described.shape, Int(described.ndim))
    end
    return ZView{element_type(stored),length(dims)}(handle, dims, stored, context)
end

"""
A stored array. Its properties are `attrs`, `location`, `zarr_format`, `metadata`, `writable`,
`chunks`, `shards`, `dimension_names` and `fill_value`. All but `metadata` have Julia's order of axes.
"""
mutable struct ZArray{T,N} <: AbstractZArray{T,N}
    const node::Node
    whole::ZView{T,N}
end

ZArray(node::Node) = ZArray(node, whole_view(node))

function whole_view(node::Node)
    handle = @create zj_view_free zj_array_select(node.handle::Opaque, C_NULL::Opaque, 0::Csize_t)
    return ZView(handle, node.context)
end

ZView(v::ZView) = v
ZView(a::ZArray) = a.whole

Base.size(a::AbstractZArray) = ZView(a).dims

const ARRAY_PROPERTIES = (:chunks, :shards, :dimension_names, :fill_value)

Base.propertynames(::ZArray) = (NODE_PROPERTIES..., ARRAY_PROPERTIES...)

@inline function Base.getproperty(a::ZArray, name::Symbol)
    name in (:node, :whole) && return getfield(a, name)
    name in NODE_PROPERTIES && return node_property(getfield(a, :node), name)
    return name in ARRAY_PROPERTIES ? array_property(getfield(a, :node), name) : getfield(a, name)
end

function array_property(node::Node, name::Symbol)
    return with_info(node) do described
        array = unsafe_load(described.array)
        if name == :fill_value
            stored = StoredType(array.data_type)
            return load_fill_value(stored, array.fill_value, array.fill_value_size)
        end
        list = getfield(array, name)
        list == C_NULL && return nothing
        values = load_reversed(list, Int(array.ndim))
        return name == :dimension_names ? map(optional_string, values) : values
    end
end

"""
    chunkranges(a::ZArray, dim)

The indices of each chunk along one dimension. Within shards, these are the inner chunks.
"""
function chunkranges(a::ZArray, dim::Integer)
    axis, extent, chunks = stored_axis(dim, ndims(a)), size(a, dim), a.chunks
    isnothing(chunks) || return [i:min(i + chunks[dim] - 1, extent) for i in 1:chunks[dim]:extent]
    ranges = UnitRange{Int}[]
    start, stop = Ref{Int64}(0), Ref{Int64}(0)
    while stop[] < extent
        @check zj_array_chunk_bounds(
            a.node.handle::Opaque, axis::Int32, stop[]::Int64, start::Ptr{Int64}, stop::Ptr{Int64})
        push!(ranges, (start[] + 1):stop[])
    end
    return ranges
end

function reshape_stored!(change, a::ZArray)
    @lock a.node.lock a.whole = whole_view(change!(change, a.node))
    return a
end

"""
    resize!(a::ZArray, dims...)

Changes the stored size. What a smaller one cuts off is erased.
"""
Base.resize!(a::ZArray, dims::Integer...) = resize!(a, dims)

function Base.resize!(a::ZArray, dims::Tuple)
    context, shape = context_for(a.node.context, CPU), stored_order(dims)
    return reshape_stored!(a) do handle
        @create zj_node_free zj_array_resize(
            context.handle::Opaque, handle::Opaque, shape::Ptr{Int64}, length(shape)::Csize_t)
    end
end

# Showing an array reads nothing.
Base.show(io::IO, a::AbstractZArray) = summary(io, a)
Base.show(io::IO, ::MIME"text/plain", a::AbstractZArray) = summary(io, a)

function Base.showarg(io::IO, a::ZArray, ::Bool)
    return print(io, typeof(a), " at ", repr(a.location))
end
