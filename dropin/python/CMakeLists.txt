# `ptxrun exec` puts this folder on PYTHONPATH, where the metadata's entry points make PyTorch and pytest load the package.
set(folder ${PROJECT_BINARY_DIR}/lib/ptxrun/python)
set(metadata ${folder}/ptxrun_exec-${PROJECT_VERSION}.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA CONTENT "Metadata-Version: 2.1\nName: ptxrun-exec\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt CONTENT [[
[torch.backends]
ptxrun = ptxrun_exec:activate_pytorch

[pytest11]
ptxrun = ptxrun_exec.pytest_plugin
]])
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ptxrun_exec ${folder}/ptxrun_exec SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sitecustomize.py ${folder}/sitecustomize.py SYMBOLIC)

install(DIRECTORY ptxrun_exec ${metadata} DESTINATION lib/ptxrun/python PATTERN __pycache__ EXCLUDE)
install(FILES sitecustomize.py DESTINATION lib/ptxrun/python)
