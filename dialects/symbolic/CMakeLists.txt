oc_add_component(OCSymbolic Dim.cpp DimDivision.cpp DimRange.cpp DimSyntax.cpp Indexing.cpp)
