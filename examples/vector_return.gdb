break make_pair
run
step 2
print pair
finish
step
backtrace
watch out[0]
continue
why out[0]
origin
set first = 20
delete
continue
print out
quit
