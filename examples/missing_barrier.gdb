run
print/w other
x/4u32 staged
thread 3
why staged[0]
reverse-step 2
x/4u32 staged
quit
