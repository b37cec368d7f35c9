sortie_layer(sdk USES deploy runs sagemaker staging)
foreach(table other_images other_registries)
  sortie_embed(sdk sortie::sdk ${table}_tsv data/${table}.tsv)
endforeach()
