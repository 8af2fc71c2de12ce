# What arrays and groups share.

"The library's nodes never change, so each change to the metadata replaces the handle here."
mutable struct Node
    handle::Handle
    const context::Union{Context,Nothing}
    const lock::ReentrantLock
end

Node(handle::Handle, context) = Node(handle, context, ReentrantLock())

"Calls `take` with the node's description, whose pointers are valid meanwhile."
function with_info(take, node::Node)
    handle = node.handle
    handle.pointer == C_NULL && throw(ArgumentError("open the store again in this process"))
    return GC.@preserve handle take(info(CNodeInfo, :zj_node_get_info, handle))
end

"Replaces the handle by the one that `change` makes of it."
function change!(change, node::Node)
    @lock node.lock node.handle = blocking(() -> change(node.handle); settle=true)
    return node
end

"The attributes of an array or a group, as a dictionary. Each change is stored at once."
struct Attributes <: AbstractDict{String,Any}
    node::Node
end

Base.copy(attrs::Attributes) = with_info(i -> from_json(unsafe_string(i.attributes)), attrs.node)
Base.length(attrs::Attributes) = length(copy(attrs))
Base.get(attrs::Attributes, key, default) = get(copy(attrs), key, default)
Base.setindex!(attrs::Attributes, value, key) = merge!(attrs, Dict(key => value))
Base.merge!(attrs::Attributes, updates::AbstractDict) = update!(attrs, to_json(updates), "[]")
Base.delete!(attrs::Attributes, key) = update!(attrs, "{}", to_json([string(key)]))

function Base.iterate(attrs::Attributes, rest=Iterators.Stateful(copy(attrs)))
    return isempty(rest) ? nothing : (popfirst!(rest), rest)
end

function update!(attrs::Attributes, updates::String, removed::String)
    change!(attrs.node) do handle
        @create zj_node_free zj_node_update_attributes(
            handle::Opaque, updates::Cstring, removed::Cstring)
    end
    return attrs
end

const NODE_PROPERTIES = (:attrs, :location, :zarr_format, :metadata, :writable)

function node_property(node::Node, name::Symbol)
    name == :attrs && return Attributes(node)
    return with_info(node) do described
        name == :location && return unsafe_string(described.location)
        name == :metadata && return from_json(unsafe_string(described.metadata))
        return name == :writable ? described.writable != 0 : Int(described.zarr_format)
    end
end
