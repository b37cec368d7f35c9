# sortie_built_in(NAME HEADER)
#
# Makes the target BuiltIn::NAME for a small library that every command uses. It is linked statically where it can be,
# since loading it takes longer than its work does.
function(sortie_built_in name header)
  find_library(${name}_archive NAMES lib${name}.a ${name} REQUIRED)
  find_path(${name}_headers ${header} REQUIRED)
  add_library(BuiltIn::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(BuiltIn::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_archive} INTERFACE_INCLUDE_DIRECTORIES ${${name}_headers})
endfunction()
