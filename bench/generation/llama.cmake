# Builds only llama.cpp's library, for this CPU. These hide the cache entries of its Python package.
set(GGML_NATIVE ON)
set(GGML_CPU_REPACK ON)
set(LLAMA_BUILD_COMMON OFF)
set(LLAVA_BUILD OFF)
