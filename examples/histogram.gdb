run
print bin
print student
print/w student.score
why bin
quit
