# The array interface. Base's own methods would read or write one element at a time.

index_size(indices::Tuple) = (size(first(indices))..., index_size(Base.tail(indices))...)
index_size(::Tuple{}) = ()

function checked_indices(a::AbstractZArray, given::Tuple)
    indices = to_indices(a, given)
    checkbounds(a, indices...)
    return map(index -> index isa Base.LogicalIndex ? collect(index) : index, indices)
end

"""
A view of the elements that checked indices select, in their order but maybe with another size. It is
`nothing` if they are scattered points.
"""
function outer_selection(a::AbstractZArray, indices::Tuple)
    @nospecialize
    outer = collect(Any, indices)
    if length(outer) == 1 && ndims(a) > 1  # linear indexing
        only(outer) isa Base.Slice && return ZView(a)
        only(outer) isa Integer || return nothing
        outer = collect(Any, Tuple(CartesianIndices(a)[only(outer)]))
    end
    all(i -> eltype(i) <: Integer, outer) || return nothing
    all(i -> length(i) == 1, outer[(ndims(a) + 1):end]) || return nothing
    return select_outer(a, Any[get(outer, dim, 1) for dim in 1:ndims(a)])
end

"Likewise, but it selects points too where the library can: from an array, and not from a view."
function selection(a::AbstractZArray, indices::Tuple)
    v = outer_selection(a, indices)
    return isnothing(v) && a isa ZArray ? select_points(a, CartesianIndices(a)[indices...]) : v
end

function target(a::AbstractZArray, indices::Tuple)
    v = selection(a, indices)
    return isnothing(v) ? throw(ArgumentError("assign to points through the array, not a view")) : v
end

function Base.getindex(a::AbstractZArray{T}, given...) where {T}
    indices = checked_indices(a, given)
    v = selection(a, indices)
    isnothing(v) && return read(a)[indices...]
    values = read(v)::Array{T}
    indices isa Tuple{Vararg{Integer}} && return values[1]
    dims = index_size(indices)
    return reshape(values, dims)::Array{T,length(dims)}
end

function Base.setindex!(a::AbstractZArray{T}, values, given...) where {T}
    indices = checked_indices(a, given)
    v = target(a, indices)
    if indices isa Tuple{Vararg{Integer}}
        fill!(v, values)
    elseif values isa DevicePointer
        write!(v, values)
    else
        Base.setindex_shape_check(values, map(length, indices)...)
        alike = filter(!=(1), size(values)) == filter(!=(1), size(v))
        write!(v, exactly(T, alike ? values : reshape(values, size(v))))
    end
    return a
end

function Base.view(a::AbstractZArray, given::Vararg{Any,M}) where {M}
    indices = checked_indices(a, given)
    v = outer_selection(a, indices)
    !isnothing(v) && size(v) == index_size(indices) && return v
    return invoke(view, Tuple{AbstractArray,Vararg{Any,M}}, a, indices...)
end

"The left side of `a[indices...] .= values`."
struct Assignment
    array::AbstractZArray
    indices::Tuple
end

Base.dotview(a::AbstractZArray, given...) = Assignment(a, checked_indices(a, given))

const OnHost = Broadcast.Broadcasted{<:Union{Broadcast.DefaultArrayStyle,Broadcast.Style{Tuple}}}

function Broadcast.materialize!(left::Assignment, bc::Broadcast.Broadcasted)
    (; array, indices) = left
    dims = index_size(indices)
    alone = bc.f === identity && !(only(bc.args) isa Broadcast.Broadcasted)
    alone && isempty(axes(bc)) && return fill!(target(array, indices), bc[])
    values = alone ? only(bc.args) : bc isa OnHost ? nothing : Broadcast.materialize(bc)
    if !(values isa AbstractArray && size(values) == dims)
        values = Broadcast.materialize!(Array{eltype(array)}(undef, dims), bc)
    end
    array[indices...] = values
    return values
end

function Broadcast.materialize!(a::AbstractZArray, bc::Broadcast.Broadcasted)
    Broadcast.materialize!(Base.dotview(a, axes(a)...), bc)
    return a
end

Base.broadcastable(a::AbstractZArray) = read(a)
Base.collect(a::AbstractZArray) = read(a)
Base.copy(a::AbstractZArray) = read(a)
Base.Array{T,N}(a::AbstractZArray{<:Any,N}) where {T,N} = convert(Array{T,N}, read(a))

Base.copyto!(a::AbstractZArray, values::AbstractArray) = store_first!(a, values)
Base.copyto!(a::AbstractZArray, values::AbstractZArray) = store_first!(a, read(values))

function store_first!(a::AbstractZArray, values::AbstractArray)
    size(values) == size(a) ? (a[axes(a)...] = values) : (a[1:length(values)] = vec(values))
    return a
end

function Base.copyto!(destination::Array, a::AbstractZArray)
    alike = size(destination) == size(a) && eltype(destination) == eltype(a)
    return alike ? read!(destination, a) : copyto!(destination, read(a))
end

"The most that iterating or reducing reads at once, unless one slice or row of chunks is larger."
const SLAB_BYTES = 256 * 2^20

"Reads `a` in pieces along its last dimension."
function slabs(a::AbstractZArray{T,N}, limit::Integer=SLAB_BYTES) where {T,N}
    extent = size(a, max(N, 1))
    row = a isa ZArray && N > 0 ? last(something(a.chunks, 1)) : 1
    row_bytes = max(1, row * ZView(a).stored.size * prod(size(a)[1:(N - 1)]))
    step = row * max(1, limit ÷ row_bytes)
    whole = ntuple(Returns(:), max(N - 1, 0))
    return (a[whole..., i:min(i + step - 1, extent)] for i in 1:step:extent)
end

function Base.iterate(a::AbstractZArray{T}, state=(Iterators.Stateful(slabs(a)), T[], 1)) where {T}
    rest, slab, i = state
    while i > length(slab)
        next = iterate(rest)
        isnothing(next) && return nothing
        slab, i = vec(first(next))::Vector{T}, 1
    end
    return slab[i], (rest, slab, i + 1)
end

function Base.mapreduce(f, op, a::AbstractZArray; dims=:, init...)
    pieces = slabs(a)
    if dims isa Colon && length(pieces) > 1 && !isempty(a)
        return mapreduce(slab -> mapreduce(f, op, slab), op, pieces; init...)
    end
    return mapreduce(f, op, read(a); dims, init...)
end
