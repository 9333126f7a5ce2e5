# The conformance suites against Microsoft's own server. This workflow has not been run yet.
name: SQL Server

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # For a throwaway container that only this job can reach.
      SA_PASSWORD: Run-${{ github.run_id }}-pw
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Start SQL Server
        env:
          # Microsoft's image of SQL Server 2022, as a repository variable.
          IMAGE: ${{ vars.SQL_SERVER_IMAGE }}
        run: |
          docker run --detach --name mssql --publish 127.0.0.1:1433:1433 \
            --env ACCEPT_EULA=Y --env "MSSQL_SA_PASSWORD=$SA_PASSWORD" "${IMAGE:?set the variable SQL_SERVER_IMAGE}"
      - name: Build
        run: make
      - name: Create a database
        run: |
          for _ in $(seq 60); do
            build/tablehaul copy "mssql://sa:$SA_PASSWORD@127.0.0.1:1433/master?encrypt=off" - \
              --query 'CREATE DATABASE scratch; SELECT 1' && exit
            sleep 2
          done
          docker logs mssql
          exit 1
      - name: Test
        # Without TLS, so that a test's proxy can see where to cut the connection.
        run: TABLEHAUL_TEST_MSSQL_URL="mssql://sa:$SA_PASSWORD@127.0.0.1:1433/scratch?encrypt=off" make test
