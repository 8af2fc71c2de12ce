# Groups.

"""
A stored group. `group["a/b"]` opens a node below it, `keys` lists its members, and `delete!` erases
one. Its properties are `attrs`, `location`, `zarr_format`, `metadata` and `writable`.
`pairs` and `values` go past a member whose metadata is invalid or unsupported, with a warning.
"""
struct ZGroup
    node::Node
end

function wrap_node(handle::Handle, context)
    node = Node(handle, context)
    return with_info(described -> described.array == C_NULL, node) ? ZGroup(node) : ZArray(node)
end

Base.propertynames(::ZGroup) = NODE_PROPERTIES

function Base.getproperty(group::ZGroup, name::Symbol)
    node = getfield(group, :node)
    return name in NODE_PROPERTIES ? node_property(node, name) : getfield(group, name)
end

function Base.getindex(group::ZGroup, path::AbstractString)
    member = get(group, path, nothing)
    return isnothing(member) ? throw(KeyError(path)) : member
end

function Base.get(group::ZGroup, path::AbstractString, default)
    handle = try
        blocking(() -> @create zj_node_free zj_group_open(group.node.handle::Opaque, path::Cstring))
    catch failure
        failure isa ZarrJetError && failure.kind == :not_found && return default
        rethrow()
    end
    return wrap_node(handle, group.node.context)
end

"Whether `failure` is that of a member that is there, but whose metadata cannot be followed."
is_unreadable(failure) = failure isa ZarrJetError && failure.kind in (:metadata, :unsupported)

function Base.haskey(group::ZGroup, path::AbstractString)
    try
        return !isnothing(get(group, path, nothing))
    catch failure
        return is_unreadable(failure) || rethrow()
    end
end

function add_name(name::Cstring, names::Opaque)
    push!(unsafe_pointer_to_objref(names)::Vector{String}, unsafe_string(name))
    return nothing
end

function Base.keys(group::ZGroup)
    names = String[]
    visit = @cfunction(add_name, Cvoid, (Cstring, Opaque))
    blocking() do
        GC.@preserve names @check zj_group_list(
            group.node.handle::Opaque, visit::Ptr{Cvoid}, pointer_from_objref(names)::Opaque)
    end
    return names
end

Base.values(group::ZGroup) = map(last, pairs(group))

function Base.pairs(group::ZGroup)
    members = Pair{String,Union{ZArray,ZGroup}}[]
    for name in keys(group)
        try
            push!(members, name => group[name])
        catch failure
            is_unreadable(failure) || rethrow()
            @warn "$(repr(name)) is left out: $(sprint(showerror, failure))"
        end
    end
    return members
end

function Base.delete!(group::ZGroup, path::AbstractString)
    blocking(() -> @check zj_group_erase(group.node.handle::Opaque, path::Cstring))
    return group
end

"Stores the metadata of all the nodes below `group` in the group's own."
function consolidate!(group::ZGroup)
    change!(handle -> @create(zj_node_free, zj_group_consolidate(handle::Opaque)), group.node)
    return group
end

Base.show(io::IO, group::ZGroup) = print(io, "ZGroup at ", repr(group.location))
