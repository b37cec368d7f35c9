sortie_layer(script USES node)

sortie_zip_python(reader.pyz ${CMAKE_CURRENT_SOURCE_DIR}/reader)
sortie_embed(script sortie::script reader_archive ${CMAKE_CURRENT_BINARY_DIR}/reader.pyz)
