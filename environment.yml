# Everything that builds, lints, tests and benchmarks tablehaul. `make` installs it into .env/.
name: tablehaul
channels:
  - conda-forge
dependencies:
  # Toolchain. The old sysroot lets the program run on glibc 2.28 (RHEL 8).
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  # Libraries
  - aws-crt-cpp=0.40.1
  - aws-sdk-cpp=1.11.833
  - azure-identity-cpp=1.13.3
  - azure-storage-blobs-cpp=12.18.0
  - brotli=1.2.1
  - bzip2=1.0.8
  - cli11=2.7.2
  - isa-l=2.32.1
  - krb5=1.22.2
  - libcurl=8.23.0
  - libhwy=1.4.0
  - libiconv=1.18
  - libpq=18.6
  - libsqlite=3.53.4
  - lz4-c=1.10.0
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - pugixml=1.15
  - simdjson=4.6.11
  - simdutf=8.2.0
  - snappy=1.2.2
  - unixodbc=2.3.14
  - xxhash=0.8.3
  - yaml-cpp=0.8.0
  - zlib=1.3.2
  - zlib-ng=2.3.3
  - zstd=1.5.7
  - fmt=12.2.0
  # Tests: frameworks, servers and independent clients
  - gtest=1.17.0
  - python=3.11
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - azure-storage-blob=12.31.0
  - boto3=1.43.107
  - freetds=1.5.16
  - minio-server=2025.01.20.14.49.07
  - nodejs=22.22.3
  - postgresql=18.6
  - libparquet=25.0.0
  - pyarrow-core=25.0.0
  - python-duckdb=1.5.1
  - pytz=2026.5
  - pyyaml=6.0.3
  - sqlglot=28.10.1
  # Linters
  - actionlint=1.7.12
  - clang-22=22.1.0  # for the headers that clang-tidy needs
  - clang-tools=22.1.0
  - mypy=2.3.0
  - ruff=0.16.9
  - shellcheck=0.11.0
  # Benchmark peers
  - gawk=5.4.1
  - jq=1.8.2
  - pigz=2.8
  - polars=1.44.2
  - s5cmd=2.3.0
  - sqlite=3.53.4
  - minio-client=2025.08.13.08.35.41
