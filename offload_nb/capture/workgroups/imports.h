/* Redirects a function that loaded libraries import, by editing their offset tables. */
#ifndef OFFLOAD_NB_WORKGROUPS_IMPORTS_H
#define OFFLOAD_NB_WORKGROUPS_IMPORTS_H

/* Affects each library whose file's name begins with `library`, and no other caller. */
void imports_redirect(const char *library, const char *symbol, void *replacement);

#endif
