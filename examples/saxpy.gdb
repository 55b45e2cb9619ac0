break 27 if i == 3
run
print value
print/w value
step
print sum
reverse-step
print sum
delete
continue
why y[3]
quit
