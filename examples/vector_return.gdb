break make_pair
run
step 2
print pair
finish
step
backtrace
print pair.y
watch out[0]
continue
why out[0]
origin
set first = 20
continue
quit
