sortie_layer(catalog USES base)
foreach(table images instances limits partitions registries without_debugger)
  sortie_embed(catalog sortie::catalog ${table}_tsv data/${table}.tsv)
endforeach()
