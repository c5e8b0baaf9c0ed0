rooflined_library(jobs
  SOURCES
    accounting.cc cgroup_names.cc cgroup_watcher.cc diagnosis.cc figures.cc inotify.cc
    job_folder.cc listed_run.cc node_facts.cc processes.cc run.cc timeline.cc tracker.cc
    usage_codec.cc
  PUBLIC rooflined_sampling rooflined_store)
