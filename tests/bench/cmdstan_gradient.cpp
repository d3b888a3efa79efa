// Times a CmdStan model's gradient. It is linked with the model in place of CmdStan's main, and
// makes the call that Stan's samplers make, less their logger. gradient.c has the protocol.
#include <stan/model/model_header.hpp>

#include <stan/io/json/json_data.hpp>
#include <stan/model/gradient.hpp>

#include <cstdio>
#include <ctime>
#include <fstream>

stan::model::model_base &new_model(stan::io::var_context &, unsigned int seed, std::ostream *);

static double cpu_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        std::fputs("usage: gradient DATA POINTS\n", stderr);
        return 2;
    }
    std::ifstream data_file(argv[1]), point_file(argv[2]);
    stan::json::json_data data(data_file);
    const stan::model::model_base &model = new_model(data, 1, nullptr);

    std::vector<Eigen::VectorXd> points;
    Eigen::VectorXd point(model.num_params_r()), gradient;
    while (point_file.read(reinterpret_cast<char *>(point.data()), point.size() * sizeof(double)))
        points.push_back(point);

    double lp = 0;
    stan::model::gradient(model, points.at(0), lp, gradient);
    for (double value : gradient)
        std::printf("%.17g ", value);
    std::cout << std::endl;

    for (long rounds = 0; std::cin >> rounds;) {
        double start = cpu_seconds();
        for (long round = 0; round < rounds; round++)
            for (const Eigen::VectorXd &x : points)
                stan::model::gradient(model, x, lp, gradient);
        std::cout << (cpu_seconds() - start) / (rounds * points.size()) << std::endl;
    }
}
