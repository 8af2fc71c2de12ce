# NumPy's dates and durations. They keep their stored form, since `DateTime` has only milliseconds.

"""
    DateTime64{Unit}(value)

NumPy's `datetime64`: `value` counts units, such as `:ns` or `:D`, from 1970. `DateTime(x)` and
`Date(x)` convert it, rounding down, and either converts to it if that is exact.
"""
struct DateTime64{Unit}
    value::Int64
end

"""
    TimeDelta64{Unit}(value)

NumPy's `timedelta64`. `Dates.Period(x)` converts it, and a period converts to it if that is exact.
"""
struct TimeDelta64{Unit}
    value::Int64
end

const Time64 = Union{DateTime64,TimeDelta64}
const EPOCH = DateTime(1970)
const PERIODS = Dict("Y" => Dates.Year, "M" => Dates.Month, "W" => Dates.Week, "D" => Dates.Day,
                     "h" => Dates.Hour, "m" => Dates.Minute, "s" => Dates.Second,
                     "ms" => Dates.Millisecond, "us" => Dates.Microsecond, "ns" => Dates.Nanosecond)

"Whether `x` is NumPy's NaT, \"not a time\"."
isnat(x::Time64) = x.value == typemin(Int64)

time_unit(::Type{<:Union{DateTime64{Unit},TimeDelta64{Unit}}}) where {Unit} = Unit

"One step of a time type, such as `Second(10)` for the unit `Symbol(\"10s\")`."
function time_step(T::Type)
    scale, name = match(r"^(\d*)(.*)$", string(time_unit(T)))
    haskey(PERIODS, name) || throw(ArgumentError("Dates has no period for $T"))
    return PERIODS[name](isempty(scale) ? 1 : parse(Int, scale))
end

function elapsed(x::Time64)
    isnat(x) && throw(ArgumentError("NaT is not a time"))
    return time_step(typeof(x)) * x.value
end

Dates.Period(x::TimeDelta64) = elapsed(x)
Dates.Date(x::DateTime64) = Date(DateTime(x))

function Dates.DateTime(x::DateTime64)
    period = elapsed(x)
    fine = period isa Union{Dates.Microsecond,Dates.Nanosecond}
    return EPOCH + (fine ? floor(period, Dates.Millisecond) : period)
end

function Base.convert(::Type{TimeDelta64{Unit}}, period::Dates.Period) where {Unit}
    step = time_step(TimeDelta64{Unit})
    return TimeDelta64{Unit}(Int64(Dates.value(convert(typeof(step), period)) // Dates.value(step)))
end

function Base.convert(::Type{DateTime64{Unit}}, time::Union{Date,DateTime}) where {Unit}
    period = DateTime(time) - EPOCH
    if time_step(DateTime64{Unit}) isa Union{Dates.Year,Dates.Month}
        period = Dates.Month(12 * (Dates.year(time) - 1970) + Dates.month(time) - 1)
        EPOCH + period == time || throw(InexactError(:convert, DateTime64{Unit}, time))
    end
    return DateTime64{Unit}(convert(TimeDelta64{Unit}, period).value)
end

Base.isless(a::T, b::T) where {T<:Time64} = isless(a.value, b.value)
Base.broadcastable(x::Time64) = Ref(x)
