/* What a supervisor and its sluice-pmix agree on besides their messages. */
#pragma once

/* The descriptors that the helper is born with. The ranks connect to the listener. */
enum { PMIX_HELPER_LINK_FD = 0, PMIX_HELPER_LISTENER_FD = 3 };

/* The key of an abort that no rank has asked for. Its text is all that there is to say. */
enum { PMIX_HELPER_FAILURE = 0 };

/* The tasks are told these before the server exists, so it has no choice in them. */
#define PMIX_HELPER_NAMESPACE "sluice-pmix"
#define PMIX_HELPER_SECURITY "native"
#define PMIX_HELPER_STORAGE "hash"
