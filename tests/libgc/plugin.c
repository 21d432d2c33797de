/* A shared library, whose static data are roots. */
extern void *plugin_roots[];
void *plugin_roots[1024];
