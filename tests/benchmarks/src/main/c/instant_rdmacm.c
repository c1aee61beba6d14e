/* Empty: linked against instant_verbs.c, it gives that library's rdma_cm the name librdmacm.so.1. */
