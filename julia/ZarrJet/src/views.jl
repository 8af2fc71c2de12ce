# Lazy operations. A read does all of them in the one pass that writes the destination.

"`@derive v zj_function(arguments...)` is the view that the function makes of the view `v`."
macro derive(v, call)
    name, arguments = call.args[1], call.args[2:end]
    return esc(:(ZView(@create(zj_view_free, $name($v.handle::Opaque, $(arguments...))), $v.context)))
end

"The outer selection with one index for each dimension: an integer, or an array of integers."
function select_outer(@nospecialize(a::AbstractZArray), indices::Vector{Any})
    lists = Vector{Int64}[]
    selectors = CSelector[]
    for index in Iterators.reverse(indices)
        if index isa Integer
            push!(selectors, CSelector(; kind=SELECT_INDEX, start=index - 1))
        elseif isempty(index)
            push!(selectors, CSelector(; kind=SELECT_SLICE))
        elseif index isa OrdinalRange
            start, count = first(index) - 1, length(index)
            push!(selectors, CSelector(; kind=SELECT_SLICE, start, count, step=step(index)))
        else
            list = last(push!(lists, vec(collect(Int64, index)) .- 1))
            push!(selectors, CSelector(; kind=SELECT_LIST, count=length(list), indices=pointer(list)))
        end
    end
    v, count = ZView(a), length(selectors)
    return GC.@preserve lists @derive v zj_view_select(selectors::Ptr{CSelector}, count::Csize_t)
end

"Single elements, arranged as `points` are."
function select_points(a::ZArray, points::AbstractArray{<:CartesianIndex})
    lists = [Int64[point[dim] - 1 for point in points] for dim in ndims(a):-1:1]
    shape = stored_order(size(points))
    handle = GC.@preserve lists @create zj_view_free zj_array_points(
        a.node.handle::Opaque, map(pointer, lists)::Ptr{Ptr{Int64}}, length(shape)::Csize_t,
        shape::Ptr{Int64})
    return ZView(handle, a.node.context)
end

function Base.permutedims(a::AbstractZArray, order)
    if length(order) != ndims(a) || !isperm(order)
        throw(ArgumentError("$order is no permutation of $(ndims(a)) dimensions"))
    end
    v, axes = ZView(a), reverse!(Int32[ndims(a) - dim for dim in order])
    return @derive v zj_view_transpose(axes::Ptr{Int32}, length(axes)::Csize_t)
end

"""
    zcat(arrays; dims=ndims(first(arrays)))

The lazy `cat` of arrays or views of one element type. Reading it is one batch.
"""
zcat(arrays; dims::Integer=ndims(first(arrays))) = join_views(arrays, dims, false)

"""
    zstack(arrays; dims=ndims(first(arrays)) + 1)

The lazy `stack` of arrays or views of one size and element type. Reading it is one batch.
"""
zstack(arrays; dims::Integer=ndims(first(arrays)) + 1) = join_views(arrays, dims, true)

function join_views(arrays, dims::Integer, stacks::Bool)
    views = ZView[ZView(a) for a in arrays]
    axis, count = stored_axis(dims, ndims(first(views)) + stacks), length(views)
    handles = Opaque[v.handle.pointer for v in views]
    handle = GC.@preserve views if stacks
        @create zj_view_free zj_view_stack(handles::Ptr{Opaque}, count::Csize_t, axis::Int32)
    else
        @create zj_view_free zj_view_concat(handles::Ptr{Opaque}, count::Csize_t, axis::Int32)
    end
    return ZView(handle, first(views).context)
end

function number_kind(@nospecialize T::Type)
    haskey(NUMBERS, T) || throw(ArgumentError("only plain numbers convert, and not $T"))
    return Int32(NUMBERS[T][1])
end

"""
    astype(a, T)

A view of `a` as the number type `T`. Floats round to nearest even. From a float, integers truncate
and saturate, with NaN as 0; from an integer they wrap.
"""
function astype(a::AbstractZArray, T::Type)
    v = ZView(a)
    return @derive v zj_view_astype(number_kind(T)::Int32, sizeof(T)::Csize_t)
end

"""
    normalize(a, mean, std; dims=ndims(a), nan=nothing)

A view of `(a .- mean) ./ std` in `Float32`, or in `Float64` if `a` is. `mean` and `std` are numbers,
or have one for each index along `dims`. Unless it is `nothing`, `nan` replaces a NaN result.
"""
function normalize(a::AbstractZArray, mean, std; dims::Integer=ndims(a), nan=nothing)
    scales = vec([tuple.(mean, std);])
    means, deviations = Float64[first.(scales);], Float64[last.(scales);]
    v, axis = ZView(a), ndims(a) == 0 ? 0 : stored_axis(dims, ndims(a))
    return @derive v zj_view_normalize(
        means::Ptr{Float64}, deviations::Ptr{Float64}, length(means)::Csize_t, axis::Int32,
        (isnothing(nan) ? C_NULL : Float64[nan])::Ptr{Float64})
end

"A view of a `Float32` or `Float64` array in which each of `values` is NaN."
function mask(a::AbstractZArray, values::Real...)
    v, list = ZView(a), collect(Float64, values)
    return @derive v zj_view_mask(list::Ptr{Float64}, length(list)::Csize_t)
end

"A view of `a .* scale .+ offset`, for a `Float32` or `Float64` array."
function rescale(a::AbstractZArray, scale::Real, offset::Real)
    v = ZView(a)
    return @derive v zj_view_rescale(scale::Float64, offset::Float64)
end

"""
    pad(a, before, after; mode=:constant, value=nothing)

A view with `before[i]` and `after[i]` more elements along each dimension. The modes are NumPy's:
`:constant`, with the number `value` or zeros, `:edge`, `:wrap`, `:reflect` and `:symmetric`.
"""
function pad(a::AbstractZArray{T}, before, after; mode=:constant,
             value::Union{Number,Nothing}=nothing) where {T}
    if !(length(before) == length(after) == ndims(a))
        throw(DimensionMismatch("padding needs two widths for each of $(ndims(a)) dimensions"))
    end
    v = isnothing(value) ? ZView(a) : astype_if_needed(ZView(a), T)
    how = choice("mode", mode, (:constant, :edge, :wrap, :reflect, :symmetric))
    return @derive v zj_view_pad(
        stored_order(before)::Ptr{Int64}, stored_order(after)::Ptr{Int64}, how::Int32,
        (isnothing(value) ? C_NULL : T[value])::Ptr{Cvoid})
end

"A view whose elements lie in memory as those of type `T` do."
function astype_if_needed(v::ZView, T::Type)
    return T == eltype(v) && !is_widened(v.stored) ? v : astype(v, T)
end
