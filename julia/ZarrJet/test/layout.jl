# Prints a C file that compiles only if the structs and constants here agree with zarrjet.h.
using ZarrJet

claim(condition) = println("_Static_assert($condition, \"\");")

println("#include <zarrjet.h>")
claim("sizeof(zj_error) == $(ZarrJet.ERROR_SIZE) && ZJ_DEVICE_CPU == $(ZarrJet.CPU)")
claim("ZJ_VERSION_MAJOR == $(ZarrJet.INTERFACE.major)")
claim("ZJ_VERSION_MINOR == $(ZarrJet.INTERFACE.minor)")
for name in names(ZarrJet; all=true)
    value = getglobal(ZarrJet, name)
    if startswith(string(name), r"KIND_|SELECT_")
        claim("ZJ_$name == $(Int(value))")
    elseif startswith(string(name), r"C[A-Z][a-z]")
        c = "zj" * replace(string(name)[2:end], r"[A-Z]" => letter -> "_" * lowercase(letter))
        for (i, field) in enumerate(fieldnames(value))
            claim("offsetof($c, $field) == $(fieldoffset(value, i))")
            claim("sizeof((($c*)0)->$field) == $(sizeof(fieldtype(value, i)))")
        end
    end
end
