module ZarrJetDiskArraysExt

using DiskArrays: DiskArrays, AbstractDiskArray
using ZarrJet: ZarrJet, AbstractZArray, ZArray

function DiskArrays.readblock!(a::AbstractZArray, block, ranges::OrdinalRange...)
    read!(block, view(a, ranges...))
    return nothing
end

function DiskArrays.writeblock!(a::AbstractZArray, block, ranges::OrdinalRange...)
    ZarrJet.write!(view(a, ranges...), ZarrJet.exactly(eltype(a), block))
    return nothing
end

DiskArrays.isdisk(::Type{<:AbstractZArray}) = true

# The library reads only the blocks that a strided range touches.
function DiskArrays.haschunks(::ZArray)
    return DiskArrays.Chunked(DiskArrays.ChunkRead(; allow_steprange=DiskArrays.CanStepRange()))
end

function DiskArrays.eachchunk(a::ZArray)
    chunks = a.chunks
    isnothing(chunks) || return DiskArrays.GridChunks(a, chunks)
    lengths = ntuple(dim -> length.(ZarrJet.chunkranges(a, dim)), ndims(a))
    return DiskArrays.GridChunks(map(chunksizes -> DiskArrays.IrregularChunks(; chunksizes), lengths))
end

"An extension cannot change a supertype, so this wrapper brings the methods that need one."
struct ZDiskArray{T,N,A<:AbstractZArray{T,N}} <: AbstractDiskArray{T,N}
    array::A
end

ZarrJet.diskarray(a::AbstractZArray) = ZDiskArray(a)

Base.size(d::ZDiskArray) = size(d.array)
DiskArrays.haschunks(d::ZDiskArray) = DiskArrays.haschunks(d.array)
DiskArrays.eachchunk(d::ZDiskArray) = DiskArrays.eachchunk(d.array)

function DiskArrays.readblock!(d::ZDiskArray, block, ranges::OrdinalRange...)
    return DiskArrays.readblock!(d.array, block, ranges...)
end

function DiskArrays.writeblock!(d::ZDiskArray, block, ranges::OrdinalRange...)
    return DiskArrays.writeblock!(d.array, block, ranges...)
end

end
