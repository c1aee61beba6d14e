package io.pindown.examples.nvme;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.pindown.Device;
import io.pindown.examples.Console;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of the NVMe-oF host. */
@Command(
    name = "bin/example nvme",
    description = "Identifies a namespace of an NVMe-oF target, and writes and then reads it.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class Nvme extends Console implements Callable<Integer> {
  @Parameters(paramLabel = "NQN", description = "The name of the target's subsystem.")
  String subsystem;

  @Option(names = "--namespace")
  int namespace = 1;

  @Option(names = "--write", paramLabel = "FILE", description = "Overwrites blocks with this file.")
  @Nullable Path source;

  @Option(names = "--read", paramLabel = "FILE", description = "Copies blocks to this new file.")
  @Nullable Path copy;

  @Option(names = "--block", description = "The first block.")
  long block;

  @Option(names = "--bytes", description = "How much to read; by default all the rest.")
  @Nullable Long bytes;

  public Nvme() {
    port = 4420;
    seconds = 60;
  }

  @Override
  public Integer call() throws IOException {
    require(source == null || Files.isRegularFile(source), "There is no file " + source + ".");
    require(copy == null || !Files.exists(copy), copy + " exists already.");
    try (Device opened = open();
        NvmeHost disk = new NvmeHost(opened.newDomain(), namespace, timeout())) {
      disk.connect(address(), subsystem);
      print("Connected to " + disk);
      if (source != null) {
        try (FileChannel file = FileChannel.open(source)) {
          disk.write(file, block);
          print("Wrote " + file.size() + " bytes");
        }
      }
      if (copy != null) {
        try (FileChannel file = FileChannel.open(copy, CREATE_NEW, WRITE)) {
          disk.read(block, bytes == null ? disk.bytesFrom(block) : bytes, file);
          print("Read " + file.size() + " bytes");
        }
      }
    }
    return 0;
  }
}
