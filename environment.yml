# The compiler, libraries and linters. `./dev` creates it on first use.
name: sortie
channels: [conda-forge]
dependencies:
  - gxx_linux-64=15
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - mold
  - pkg-config
  - git
  # clang-tidy takes stddef.h from clang, so both stay at one major version.
  - clang-tools=22
  - clang=22
  - compiler-rt=22 # libFuzzer
  - aws-sdk-cpp
  - aws-crt-cpp
  - libcurl
  - yaml
  - isa-l
  - xxhash
  # The default build links lzo, which is GPL.
  - libarchive=*=lgpl*
  - nlohmann_json
  - cli11
  - fmt
  - pcre2
  - pugixml
  - simdutf
  - eigen
  - gtest
  - gmock
  - python=3.12
  - pip
  - scikit-build-core
  - pytest
  - pytest-xdist
  - pytest-timeout
  - pyyaml
  - jsonschema
  - botocore
  - omegaconf
  - ruff
  - mypy
  - shellcheck
