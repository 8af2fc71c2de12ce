# Opening and creating nodes.

"Calls `use` with a `Ref` to the options, whose text is valid meanwhile."
function with_open_options(use; writable::Bool, immutable::Bool=false,
                           fsync::Union{Bool,Nothing}=nothing, missing_chunks=:fill,
                           consolidated::Union{Bool,Nothing}=nothing,
                           storage_options=nothing)
    storage = isnothing(storage_options) ? nothing : to_json(storage_options)
    options = COpenOptions(;
        writable, immutable, fsync=fsync === true, never_sync=fsync === false,
        missing=choice("missing_chunks", missing_chunks, (:fill, :raise)),
        consolidated=isnothing(consolidated) ? 0 : consolidated ? 1 : 2,
        storage_options=isnothing(storage) ? C_NULL : pointer(storage))
    return blocking(() -> GC.@preserve storage use(Ref(options)))
end

"""
    zopen(location, mode="r"; keywords...)

Opens the [`ZArray`](@ref) or [`ZGroup`](@ref) at a path or URL. The mode `"r+"` allows changes, and
so does `"w"`, which as in Zarr.jl erases nothing.

- `storage_options`: a dictionary or named tuple for a URL, with the keys that Python takes.
- `context`: the [`Context`](@ref) to read and write with, in place of the device's default.
- `consolidated`: `true` requires a group's consolidated metadata, and `false` ignores it.
- `missing_chunks=:raise` makes an absent chunk an error instead of the fill value.
- `immutable=true` promises that the store does not change.
- `fsync=true` makes each change reach the disk before it counts as done, and `false` syncs nothing.
  By default, a file that replaces another is synced.
"""
function zopen(location::AbstractString, mode::AbstractString="r"; context=nothing, options...)
    writable = choice("mode", mode, (:r, Symbol("r+"), :w)) != 0
    handle = with_open_options(; writable, options...) do plain
        @create zj_node_free zj_open(location::Cstring, plain::Ptr{COpenOptions})
    end
    return wrap_node(handle, context)
end

function create_node(spec::String, path::AbstractString, overwrite::Bool; context=nothing, options...)
    handle = with_open_options(; writable=true, options...) do plain
        @create zj_node_free zj_create(
            path::Cstring, spec::Cstring, overwrite::Int32, plain::Ptr{COpenOptions})
    end
    return wrap_node(handle, context)
end

function create_node(spec::String, (group, path)::Tuple{ZGroup,AbstractString}, overwrite::Bool)
    handle = blocking() do
        @create zj_node_free zj_group_create(
            group.node.handle::Opaque, path::Cstring, spec::Cstring, overwrite::Int32)
    end
    return wrap_node(handle, group.node.context)
end

reversed(list::Union{Tuple,AbstractVector}) = reverse!(collect(Any, list))
reversed(other) = other

"""
    zcreate(T, dims...; path, keywords...)
    zcreate(T, group, name, dims...; keywords...)

Creates a [`ZArray`](@ref) with elements of type `T`, at a path or URL or in a group.

- `chunks`, `shards`: a size, or `:auto`. A vector of lengths in place of one makes chunks vary.
- `compressor`, `filters`, `serializer`: a short name such as `"blosc-lz4"` or `"zstd"`, a codec's
  metadata, or a vector of these. `compressor=nothing` stores the values as they are.
- `dtype`: the stored data type where it is not that of `T`, such as `"bfloat16"` or `"<U8"`.
- `fill_value`, `attrs`, `dimension_names`, `zarr_format`, and `overwrite=false`.

With `path`, it also takes the `context`, `storage_options` and `fsync` of [`zopen`](@ref).
"""
zcreate(T::Type, dims::Integer...; path, keywords...) = create_array(T, path, dims; keywords...)
zcreate(T::Type, dims::Tuple; path, keywords...) = create_array(T, path, dims; keywords...)

function zcreate(T::Type, group::ZGroup, name::AbstractString, dims::Integer...; keywords...)
    return create_array(T, (group, name), dims; keywords...)
end

function zcreate(T::Type, group::ZGroup, name::AbstractString, dims::Tuple; keywords...)
    return create_array(T, (group, name), dims; keywords...)
end

function create_array(T::Type, place, dims; dtype=descriptor(T), chunks=:auto, shards=nothing,
                      compressor=:auto, filters=nothing, serializer=nothing, fill_value=nothing,
                      attrs=nothing, dimension_names=nothing, zarr_format=nothing,
                      overwrite::Bool=false, options...)
    @nospecialize
    spec = Dict{String,Any}(
        "shape" => reversed(dims), "dtype" => dtype, "chunks" => reversed(chunks),
        "shards" => reversed(shards), "compressors" => something(compressor, ()),
        "filters" => filters, "serializer" => serializer, "attributes" => attrs,
        "fill_value" => isnothing(fill_value) ? nothing : fill_json(convert(T, fill_value)),
        "dimension_names" => reversed(dimension_names), "zarr_format" => zarr_format)
    return create_node(to_json(spec), place, overwrite; options...)::ZArray
end

"""
    zgroup(path; attrs, zarr_format, overwrite=false)
    zgroup(group, name; attrs, overwrite=false)

Creates a [`ZGroup`](@ref). With `path`, it also takes the keywords of [`zopen`](@ref).
"""
zgroup(path::AbstractString; keywords...) = create_group(path; keywords...)
zgroup(group::ZGroup, name::AbstractString; keywords...) = create_group((group, name); keywords...)

function create_group(place; attrs=nothing, zarr_format=nothing, overwrite::Bool=false, options...)
    spec = to_json((; node_type="group", attributes=attrs, zarr_format))
    return create_node(spec, place, overwrite; options...)::ZGroup
end
