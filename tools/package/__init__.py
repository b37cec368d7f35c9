"""Makes the wheel and the conda package from a finished build, and compiles nothing. `./dev package` runs it."""
