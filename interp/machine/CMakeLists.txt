ptxrun_layer(machine
  SOURCES addressing.cpp barriers.cpp block.cpp call_tree.cpp global_memory.cpp grid.cpp image.cpp scheduler.cpp
          system_calls.cpp warp_meetings.cpp
  USES ir support)
