# Writes OUTPUT with the version and the commit, touching it only when they change.
execute_process(COMMAND git -C ${ROOT} describe --always --dirty --abbrev=12
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET RESULT_VARIABLE failed)
if(failed OR NOT EXISTS ${ROOT}/.git)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define QUANTCHECK_VERSION \"${VERSION}\"\n#define QUANTCHECK_COMMIT \"${commit}\"\n")
