# What tests and benchmarks need that cannot share the main environment's libraries. `make` installs it into .env/apart/.
name: tablehaul-apart
channels:
  - conda-forge
dependencies:
  - awscli=2.36.47
  - psqlodbc=17_00_0002
