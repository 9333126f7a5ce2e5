# CPack's settings for both archives. `make package` sets the variables STAGE, to the staged tree, and KIND.

set(STAGE "$ENV{STAGE}")
set(CPACK_GENERATOR $ENV{KIND})
execute_process(COMMAND "${STAGE}/bin/tablehaul" --version OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "[0-9.]+" CPACK_PACKAGE_VERSION "${version}")
set(CPACK_PACKAGE_NAME tablehaul)
set(CPACK_PACKAGE_FILE_NAME tablehaul-${CPACK_PACKAGE_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "moves whole tables between databases, files and object stores")
set(CPACK_PACKAGE_DESCRIPTION "It copies, converts and verifies tables for warehouse migrations.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(CPACK_GENERATOR STREQUAL DEB)
  # Debian's zsh looks in another folder than zsh's own default.
  set(CPACK_INSTALLED_DIRECTORIES "${STAGE}/share/zsh/site-functions" usr/share/zsh/vendor-completions)
  file(GLOB folders RELATIVE "${STAGE}" "${STAGE}/share/*")
  list(REMOVE_ITEM folders share/zsh)
  foreach(folder bin lib ${folders})
    list(APPEND CPACK_INSTALLED_DIRECTORIES "${STAGE}/${folder}" usr/${folder})
  endforeach()
else()
  set(CPACK_INSTALLED_DIRECTORIES "${STAGE}" .)
endif()

set(CPACK_DEBIAN_FILE_NAME tablehaul_${CPACK_PACKAGE_VERSION}_amd64.deb)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The tablehaul project")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), ca-certificates")
