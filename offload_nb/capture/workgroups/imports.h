/* Redirects a function that loaded libraries import, by editing their offset tables. */
#pragma once

/* Affects each library whose file's name begins with `library`, and no other caller. */
void imports_redirect(const char *library, const char *symbol, void *replacement);
