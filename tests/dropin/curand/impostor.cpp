// A libcurand.so.10 with none of cuRAND's functions, so that ptxrun's error shows which file it has loaded.
