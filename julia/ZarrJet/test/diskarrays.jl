if isnothing(Base.find_package("DiskArrays"))
    @test_skip "DiskArrays is not installed"
else
    @eval using DiskArrays
    x = counting(Float32, 7, 6, 5)
    a = zopen(stored("sharded"))
    @test DiskArrays.isdisk(a) && DiskArrays.haschunks(a) isa DiskArrays.Chunked
    @test DiskArrays.eachchunk(a)[end] == (5:7, 4:6, 5:5)
    @test DiskArrays.eachchunk(zopen(stored("rectilinear")))[1, 1, 2] == (1:7, 1:6, 2:4)

    disk = ZarrJet.diskarray(a)
    @test disk isa AbstractDiskArray && sum(disk) == sum(x)
    @test disk[1:3:7, [5, 2], 2:4] == x[1:3:7, [5, 2], 2:4] && disk[x .> 200] == x[x .> 200]
    @test sum(ZarrJet.diskarray(view(a, :, 2, :)); dims=1) == sum(x[:, 2, :]; dims=1)
    target = zcreate(Float32, 7, 6, 5; path=output("disk"), chunks=(4, 3, 1))
    ZarrJet.diskarray(target) .= 2 .* disk
    @test read(target) == 2x
end
