find_package(Eigen3 REQUIRED NO_MODULE)
sortie_layer(search USES config PRIVATE Eigen3::Eigen)
# Unoptimised, Eigen is some fifty times slower.
target_compile_options(sortie_search PRIVATE -O2)
