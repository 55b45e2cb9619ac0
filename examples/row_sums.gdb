break row_sums.py:13 if blockIdx.x == 1
run
print arg1
why arg1[0]
detach
