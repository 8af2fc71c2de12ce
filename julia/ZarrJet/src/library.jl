# Loading the library, calling it, and owning its handles.

const INTERFACE = v"0.2"
const LIBRARY = Ref(C_NULL)
const LIBRARY_LOCK = ReentrantLock()
const SONAME = "libzarrjet.so.0"

"The tree that this package was installed in comes first, then each depot, then the loader's path."
function find_library()
    haskey(ENV, "ZARRJET_LIBRARY") && return ENV["ZARRJET_LIBRARY"]
    own = normpath(pkgdir(@__MODULE__), "..", "..", "..")
    prefixes = [joinpath(depot, "zarrjet") for depot in DEPOT_PATH]
    endswith(pkgdir(@__MODULE__), "/share/julia/ZarrJet") && pushfirst!(prefixes, own)
    for prefix in prefixes, folder in ("lib", "lib64")
        path = joinpath(prefix, folder, SONAME)
        isfile(path) && return path
    end
    return SONAME
end

function load_library()
    name = find_library()
    library = try
        Libdl.dlopen(name)
    catch cause
        cause isa ErrorException || rethrow()
        error("$(cause.msg)\nUnpack zarrjet's tarball as $(joinpath(first(DEPOT_PATH), "zarrjet")), " *
              "or set ZARRJET_LIBRARY to the path of $SONAME.")
    end
    found = VersionNumber(unsafe_string(ccall(Libdl.dlsym(library, :zj_version), Cstring, ())))
    found >= INTERFACE || error("$name has version $found, and this ZarrJet needs $INTERFACE or later")
    return library
end

# The library loads on first use, so that packages that depend on this one precompile without it.
function symbol(name::Symbol)
    library = @lock LIBRARY_LOCK begin
        LIBRARY[] == C_NULL && (LIBRARY[] = load_library())
        LIBRARY[]
    end
    return Libdl.dlsym(library, name)::Ptr{Cvoid}
end

"The version of the library that is loaded."
version() = VersionNumber(unsafe_string(ccall(symbol(:zj_version), Cstring, ())))

"""
A failure in the library. `message` names the store, the key and the cause. `kind` is
`:invalid_argument`, `:index`, `:not_found`, `:metadata`, `:unsupported`, `:corrupt_chunk`, `:store`,
`:device`, `:out_of_memory`, `:cancelled`, `:internal`, `:exists` or `:read_only`.
"""
struct ZarrJetError <: Exception
    kind::Symbol
    message::String
end

Base.showerror(io::IO, e::ZarrJetError) = print(io, "ZarrJetError (", e.kind, "): ", e.message)

function throw_status(status::Cint, message::Vector{UInt8})
    name = unsafe_string(ccall(symbol(:zj_status_name), Cstring, (Int32,), status))
    kind = Symbol(lowercase(chopprefix(name, "ZJ_ERROR_")))
    throw(ZarrJetError(kind, GC.@preserve(message, unsafe_string(pointer(message)))))
end

"""
    @check zj_function(argument::Type, ...)

Calls a function that returns a status and whose last parameter, left out here, is the error. Other
threads may collect garbage meanwhile.
"""
macro check(call)
    name, arguments = call.args[1], call.args[2:end]
    values = [esc(argument.args[1]) for argument in arguments]
    types = [esc(argument.args[2]) for argument in arguments]
    roots = [gensym(:root) for _ in arguments]
    plain = [gensym(:plain) for _ in arguments]
    return quote
        let address = symbol($(QuoteNode(name))), message = Vector{UInt8}(undef, ERROR_SIZE)
            $((:(local $r = Base.cconvert($T, $v)) for (r, T, v) in zip(roots, types, values))...)
            GC.@preserve message $(roots...) begin
                $((:(local $p = Base.unsafe_convert($T, $r)::$T)
                   for (p, T, r) in zip(plain, types, roots))...)
                local text = pointer(message)
                local state = ccall(:jl_gc_safe_enter, Int8, ())
                local status = ccall(address, Cint, ($(types...), Ptr{UInt8}), $(plain...), text)
                ccall(:jl_gc_safe_leave, Cvoid, (Int8,), state)
                status == 0 || throw_status(status, message)
            end
            nothing
        end
    end
end

const Opaque = Ptr{Cvoid}

"Owns one of the library's objects. `destructor` is the name of the function that frees it."
mutable struct Handle
    @atomic pointer::Opaque
    const destructor::Ptr{Cvoid}

    Handle(pointer::Opaque, destructor::Symbol) = finalizer(free, new(pointer, symbol(destructor)))
end

function free(handle::Handle)
    pointer = @atomicswap handle.pointer = C_NULL
    pointer == C_NULL || ccall(handle.destructor, Cvoid, (Opaque,), pointer)
    return nothing
end

Base.unsafe_convert(::Type{Opaque}, handle::Handle) = handle.pointer
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle

"""
    @create zj_destructor zj_function(argument::Type, ...)

As `@check`, for a function whose last two parameters are a new handle and the error.
"""
macro create(destructor, call)
    result = gensym(:result)
    return esc(quote
        let $result = Ref(C_NULL)
            @check $(call.args[1])($(call.args[2:end]...), $result::Ptr{Opaque})
            Handle($result[], $(QuoteNode(destructor)))
        end
    end)
end

"The struct that the function `getter` gives for a handle. Its pointers live as long as the handle."
function info(::Type{T}, getter::Symbol, handle::Handle) where {T}
    return GC.@preserve handle unsafe_load(ccall(symbol(getter), Ptr{T}, (Opaque,), handle))
end

optional_string(text::Ptr{UInt8}) = text == C_NULL ? nothing : unsafe_string(text)

"A list with one entry for each stored axis, in Julia's order."
load_reversed(list::Ptr, count) = Tuple([unsafe_load(list, i) for i in count:-1:1])

"The opposite: a list for the library."
stored_order(list) = reverse!(collect(Int64, list))

function stored_axis(dim::Integer, ndims::Integer)
    1 <= dim <= ndims || throw(ArgumentError("dims must be from 1 to $ndims, not $dim"))
    return Int32(ndims - dim)
end

"The value of a C enumeration whose members are `names`, in order."
function choice(what::String, given, names::Tuple)
    index = findfirst(==(Symbol(given)), names)
    isnothing(index) && throw(ArgumentError("$what must be one of $names, not $(repr(given))"))
    return Int32(index - 1)
end
