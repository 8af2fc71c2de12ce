source = zopen(stored("group"))
@test keys(source) == ["deep", "top"]
@test source["deep/leaf"][:] == [1, 2, 3] && source["deep"] isa ZGroup
@test !haskey(source, "absent") && first.(pairs(source["deep"])) == ["leaf"]
@test_throws KeyError source["absent"]
@test isequal(copy(source.attrs), Dict(
    "text" => "a\"\\\n\x01é😀", "big" => typemax(UInt64), "nan" => NaN, "low" => -Inf,
    "nested" => Dict("list" => Any[1, -2.5e-7, nothing, true, [], Dict()])))

root = zgroup(output("group"); attrs=source.attrs)
root.attrs["matrix"] = [1 2 3; 4 5 6]
delete!(root.attrs, "nan")
@test length(root.attrs) == 5 && root.attrs["big"] == typemax(UInt64)
@test_throws ArgumentError root.attrs["bad"] = sin
zcreate(Int32, zgroup(root, "kept"), "a", 3)[:] = 1:3
zcreate(Int32, root, "gone/a", 3)
ZarrJet.consolidate!(delete!(root, "gone"))
zopen(output("group"), "r+"; consolidated=true)["kept/a"].attrs["units"] = "m"
@test failure(() -> source.attrs["x"] = 1) == :read_only

mixed = zgroup(output("mixed"))
zcreate(Int32, mixed, "good", 3)
write(joinpath(mkdir(joinpath(output("mixed"), "bad")), "zarr.json"), "{")
@test keys(mixed) == ["bad", "good"] && haskey(mixed, "bad")
@test first.(@test_logs (:warn, r"bad.*left out") pairs(mixed)) == ["good"]
@test failure(() -> mixed["bad"]) == :metadata
