package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.FieldRefEntry;
import java.lang.classfile.constantpool.MemberRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.invoke.MethodType;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.spark.SparkConf;
import org.apache.spark.network.netty.NettyBlockTransferService;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockManager;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Reads bytecode, to fail when a version of Spark does not fit the plugin. */
@Tag("version")
class SparkInternalsTest {
  private static final String READER_CLASSES =
      ".*/(BlockStoreShuffleReader|ShuffleBlockFetcherIterator|PushBasedFetchHelper"
          + "|BufferReleasingInputStream)[^/]*\\.class";

  @Test
  void everyMethodThatTheReaderCallsOnItsBlockManagerIsForwarded() throws Exception {
    assertThat(usedByTheReader(BlockManager.class))
        .isNotEmpty()
        .isSubsetOf(declaredBy(ForwardingBlockManager.class));
  }

  @Test
  void everyMethodThatTheReaderCallsOnItsClientIsImplemented() throws Exception {
    assertThat(usedByTheReader(BlockStoreClient.class))
        .isNotEmpty()
        .isSubsetOf(declaredBy(TaskClient.class));
  }

  @Test
  void anExecutorsBindAddressAndCoresCanBeRead() {
    SparkConf conf = new SparkConf(false);
    var serializers = new SerializerManager(new JavaSerializer(conf), conf);
    var security = TwoNodes.launch("id", conf).security();
    var service =
        new NettyBlockTransferService(
            conf, security, serializers, "bound", "advertised", 0, 7, null);

    assertThat(Launch.of(conf, security, "id", service))
        .isEqualTo(new Launch(conf, security, "id", "advertised", "bound", 7));
  }

  @Test
  void everyMethodThatThePluginCallsExistsInThisSpark() throws Exception {
    Path code =
        Path.of(TaskClient.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    Set<String> missing = new TreeSet<>();
    int checked = 0;
    try (FileSystem jar = Files.isDirectory(code) ? null : FileSystems.newFileSystem(code);
        Stream<Path> classes =
            Files.list((jar == null ? code : jar.getPath("/")).resolve("io/pindown/spark"))) {
      for (Path file : classes.toList()) {
        for (PoolEntry entry : ClassFile.of().parse(file).constantPool()) {
          if (entry instanceof MemberRefEntry member
              && !(member instanceof FieldRefEntry)
              && !member.owner().asInternalName().matches("(java/|\\[).*")) {
            String owner = member.owner().asInternalName().replace('/', '.');
            String method = member.name().stringValue() + member.type().stringValue();
            checked++;
            if (!has(Class.forName(owner, false, getClass().getClassLoader()), method)) {
              missing.add(owner + "." + method);
            }
          }
        }
      }
    }
    assertThat(checked).isGreaterThan(100);
    assertThat(missing).isEmpty();
  }

  private static boolean has(Class<?> type, String method) {
    if (method.startsWith("<init>")) {
      return Stream.of(type.getDeclaredConstructors())
          .map(constructor -> MethodType.methodType(void.class, constructor.getParameterTypes()))
          .anyMatch(signature -> method.equals("<init>" + signature.descriptorString()));
    }
    return declaredBy(type).contains(method)
        || Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
            .anyMatch(parent -> has(parent, method));
  }

  private static Set<String> usedByTheReader(Class<?> type) throws IOException, URISyntaxException {
    String owner = type.getName().replace('.', '/');
    Path jar =
        Path.of(BlockManager.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    Set<String> used = new TreeSet<>();
    try (ZipFile core = new ZipFile(jar.toFile())) {
      for (ZipEntry file : Collections.list(core.entries())) {
        if (file.getName().matches(READER_CLASSES)) {
          byte[] bytes = core.getInputStream(file).readAllBytes();
          for (PoolEntry entry : ClassFile.of().parse(bytes).constantPool()) {
            if (entry instanceof MemberRefEntry member
                && member.owner().asInternalName().equals(owner)) {
              used.add(member.name().stringValue() + member.type().stringValue());
            }
          }
        }
      }
    }
    return used;
  }

  private static List<String> declaredBy(Class<?> type) {
    return Stream.of(type.getDeclaredMethods())
        .map(method ->
            method.getName()
                + MethodType.methodType(method.getReturnType(), method.getParameterTypes())
                    .descriptorString())
        .toList();
  }
}
