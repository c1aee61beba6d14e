package io.pindown.ffi.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.ffi.internal.os.Cgroups.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupsTest {
  private static final String VERSION_2 = "46 36 0:42 / /cg rw shared:9 - cgroup2 cgroup2 rw";

  @TempDir Path root;

  @Test
  void aGroupOfVersion2IsListedWithItsAncestors() {
    assertThat(Cgroups.folders("rdma", List.of("3:cpu:/x", "0::/a/b:c"), List.of(VERSION_2)))
        .containsExactly("/cg/a/b:c", "/cg/a", "/cg");
    assertThat(Cgroups.folders("rdma", List.of("0::/"), List.of(VERSION_2))).containsExactly("/cg");
    assertThat(Cgroups.folders("rdma", List.of(), List.of())).isEmpty();
  }

  @Test
  void aContainerOnVersion1HasItsOwnGroupMountedAsTheRoot() {
    List<String> mounts =
        List.of("7 3 0:3 /docker/1f /sys/fs/cgroup/rdma ro - cgroup cgroup rw,rdma", VERSION_2);
    assertThat(Cgroups.folders("rdma", List.of("5:rdma:/docker/1f/job", "0::/z"), mounts))
        .containsExactly("/sys/fs/cgroup/rdma/job", "/sys/fs/cgroup/rdma");
  }

  @Test
  void anAncestorsLimitComesFirstIfItIsTighter() throws IOException {
    Path inner = Files.createDirectory(root.resolve("inner"));
    Files.writeString(inner.resolve("rdma.max"), "mlx5_1 hca_handle=max hca_object=100 \n");
    Files.writeString(inner.resolve("rdma.current"), "mlx5_1 hca_handle=1 hca_object=7 \n");
    Files.writeString(
        root.resolve("rdma.max"),
        "mlx5_10 hca_handle=1 hca_object=1 \nmlx5_1 hca_handle=max hca_object=500 \n");
    Files.writeString(root.resolve("rdma.current"), "mlx5_1 hca_handle=9 hca_object=500 \n");
    assertThat(Cgroups.rdma("mlx5_1", List.of(inner.toString(), root.toString())))
        .containsExactly(
            new Limit("hca_object", 500, 500, root + "/rdma.max"),
            new Limit("hca_object", 100, 7, inner + "/rdma.max"));
  }

  @Test
  void hugePageLimitsAreReadInBothVersions() throws IOException {
    Files.writeString(root.resolve("hugetlb.2MB.max"), "4194304\n");
    Files.writeString(root.resolve("hugetlb.2MB.current"), "2097152\n");
    Files.writeString(root.resolve("hugetlb.1GB.limit_in_bytes"), "0\n");
    Files.writeString(root.resolve("hugetlb.64KB.limit_in_bytes"), "9223372036854710272\n");
    List<String> folders = List.of(root.toString());
    assertThat(Cgroups.hugetlb(2 << 20, folders)).map(Limit::headroom).containsExactly(2L << 20);
    assertThat(Cgroups.hugetlb(1 << 30, folders)).map(Limit::max).containsExactly(0L);
    assertThat(Cgroups.hugetlb(64 << 10, folders)).isEmpty();
  }
}
