# As projects for one machine's GPU have it: machine code alone, and the static runtime.
SM := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d .)

test: squares
	./squares

squares: squares.cu
	"$(CUDACXX)" -gencode arch=compute_$(SM),code=sm_$(SM) -cudart static -Werror all-warnings $< -o $@
