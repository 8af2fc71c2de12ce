# Most of the code that a first read or write compiles is the same for every array.
if ccall(:jl_generating_output, Cint, ()) == 1
    precompile(zopen, (String,))
    precompile(end_requests, ())
    precompile(byte_strides, (DevicePointer{Float32}, Vector{Int}))
    precompile(read, (ZView{Float32,3},))
    precompile(getindex, (ZArray{Float32,3}, Colon, UnitRange{Int}, Int))
    precompile(write!, (ZView{Float32,3}, Array{Float32,3}))
    precompile(setindex!, (ZArray{Float32,3}, Matrix{Float32}, Colon, UnitRange{Int}, Int))
end
