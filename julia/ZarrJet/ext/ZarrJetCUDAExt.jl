# Experimental: this has not run with CUDA.jl, or on a GPU.
module ZarrJetCUDAExt

using CUDA: CUDA, CuArray
using ZarrJet: ZarrJet, AbstractZArray, DevicePointer

function ZarrJet.memory_of(x::StridedArray{T}, owner::CuArray) where {T}
    # Taking the pointer moves the memory to this task's stream, after the work of any other. The
    # library finishes before its call returns, so later work on any stream is ordered too.
    address = pointer(x)
    device = CUDA.deviceid(CUDA.device(owner))
    return DevicePointer{T}(address, size(x); device, stream=CUDA.stream().handle, strides=strides(x))
end

# CUDA.jl's other constructors lead to this one.
function CUDA.CuArray{T,N,M}(a::AbstractZArray{<:Any,N}) where {T,N,M}
    return read!(CuArray{T,N,M}(undef, size(a)), a)
end

function Base.copyto!(destination::CuArray{T}, a::AbstractZArray{T}) where {T}
    return size(destination) == size(a) ? read!(destination, a) : copyto!(destination, CuArray(a))
end

end
