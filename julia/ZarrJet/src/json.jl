# JSON, for which the standard library has nothing. As in zarr-python, a number may be NaN or
# infinite. Only text that the library has checked is parsed.

const JSON_WORDS = ("true" => true, "false" => false, "null" => nothing, "NaN" => NaN,
                    "Infinity" => Inf, "-Infinity" => -Inf)
const JSON_ESCAPES = Dict('b' => '\b', 'f' => '\f', 'n' => '\n', 'r' => '\r', 't' => '\t')

from_json(text::String) = parse_value(IOBuffer(text))

next_token(io::IO) = peek(skipchars(isspace, io), Char)

function parse_value(io::IO)
    first = next_token(io)
    first == '"' && return parse_string(io)
    first == '[' && return parse_members(list -> push!(list, parse_value(io)), Any[], io, ']')
    first == '{' && return parse_members(Dict{String,Any}(), io, '}') do object
        key = parse_value(io)
        readuntil(io, ':')
        object[key] = parse_value(io)
    end
    word = IOBuffer()
    while !eof(io) && !(peek(io, Char) in ",]} \t\r\n")
        write(word, read(io, Char))
    end
    return parse_word(String(take!(word)))
end

function parse_members(add!, container, io::IO, closer::Char)
    skip(io, 1)
    while next_token(io) != closer
        add!(container)
        next_token(io) == ',' && skip(io, 1)
    end
    skip(io, 1)
    return container
end

function parse_word(word::String)
    for (name, value) in JSON_WORDS
        word == name && return value
    end
    if any(in(".eE"), word)
        # The first fails where the value rounds to zero or to infinity.
        return @something tryparse(Float64, word) Float64(parse(BigFloat, word))
    end
    return @something tryparse(Int64, word) tryparse(UInt64, word) parse(BigInt, word)
end

function parse_string(io::IO)
    skip(io, 1)
    text = IOBuffer()
    units = UInt16[]  # a run of \u escapes, which may hold surrogate pairs
    while true
        char = read(io, Char)
        escape = char == '\\' ? read(io, Char) : nothing
        if escape == 'u'
            push!(units, parse(UInt16, String(read(io, 4)); base=16))
            continue
        end
        isempty(units) || (write(text, transcode(UInt8, units)); empty!(units))
        char == '"' && return String(take!(text))
        write(text, isnothing(escape) ? char : get(JSON_ESCAPES, escape, escape))
    end
end

to_json(@nospecialize value) = sprint(print_json, value)

function print_json(io::IO, @nospecialize value)
    if value isa Union{Nothing,Missing}
        print(io, "null")
    elseif value isa Integer
        print(io, value)
    elseif value isa Real
        number = Float64(value)
        print(io, isinf(number) ? (number > 0 ? "Infinity" : "-Infinity") : number)
    elseif value isa Union{AbstractString,AbstractChar,Symbol,Dates.TimeType}
        print_json_string(io, string(value))
    elseif value isa Union{AbstractDict,NamedTuple}
        print_json_members(io, '{', pairs(value), '}') do (key, member)
            print_json_string(io, string(key))
            print(io, ':')
            print_json(io, member)
        end
    elseif value isa Union{AbstractVector,Tuple}
        print_json_members(member -> print_json(io, member), io, '[', value, ']')
    elseif value isa AbstractArray  # its axes are reversed, as a stored array's are
        print_json(io, ndims(value) == 0 ? value[] : eachslice(value; dims=ndims(value)))
    else
        throw(ArgumentError("JSON cannot hold a $(typeof(value))"))
    end
    return nothing
end

function print_json_members(@nospecialize(show_member), io::IO, opener, @nospecialize(members), closer)
    print(io, opener)
    for (i, member) in enumerate(members)
        i > 1 && print(io, ',')
        show_member(member)
    end
    return print(io, closer)
end

function print_json_string(io::IO, text::AbstractString)
    print(io, '"')
    for char in text
        if char in ('"', '\\')
            print(io, '\\', char)
        elseif char < ' '
            print(io, "\\u", string(UInt16(char); base=16, pad=4))
        else
            print(io, char)
        end
    end
    return print(io, '"')
end
