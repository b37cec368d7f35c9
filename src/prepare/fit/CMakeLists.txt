sortie_layer(fit USES config catalog)
if(TARGET fit_test)
  target_compile_definitions(fit_test PRIVATE SORTIE_SHARED="${PROJECT_SOURCE_DIR}/../shared")
endif()
