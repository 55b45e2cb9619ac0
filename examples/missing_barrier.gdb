run
print/w other
why staged[other]
origin 1
x/4u32 staged
quit
